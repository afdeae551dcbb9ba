package unwinder

//go:generate bpf2go -cc clang-19 -strip llvm-strip-19 -target amd64 -output-stem programs -type path -type module -type table_row -type table_index -type table_format -type row_rule -type frame -type frame_kind -type frame_format -type marker -type purpose -type count_format -type record_type -type stack_header -type event_header -type site_role -type site_condition -type path_base -type path_read -type drop bpf bpf/programs.c -- -mcpu=v3 -Wall -Werror -I/usr/include/x86_64-linux-gnu
