# Each function marks the answers with labels: NAME.entry, and NAME.exitN.
# A function with no exit label is one whose exits must be refused.
.macro function name
  .type \name, @function
\name:
.endm
.macro end name
  .size \name, .-\name
.endm
.text

function callee
callee.entry:
callee.exit1: ret
end callee

function branch_protected
  endbr64
  mov %rdi, %rax
branch_protected.entry: push %r12
  call callee
  pop %r12
branch_protected.exit1: repz ret
end branch_protected

function stack_protected
stack_protected.entry: push %rbx
  call callee
  sub %fs:0x28, %rax
stack_protected.exit1: jne 1f
  pop %rbx
  ret
1: ud2
end stack_protected

function skips_its_canary
skips_its_canary.entry: je 2f
  sub %fs:0x28, %rax
  jne 1f
2: pop %rbx
skips_its_canary.exit1: ret
1: ud2
end skips_its_canary

function early_test
  test %rdi, %rdi
early_test.entry: je 1f
early_test.exit1: ret
1:
early_test.exit2: jmp callee
end early_test

function clobbers
clobbers.entry: endbr64
  mov $1, %ch
  push %rbx
  pop %rbx
clobbers.exit1: ret
end clobbers

function clobbers_implicitly
clobbers_implicitly.entry: cqto
  push %rbx
  pop %rbx
clobbers_implicitly.exit1: ret
end clobbers_implicitly

function loops
loops.entry: xor %eax, %eax
1: inc %eax
  cmp %eax, %edi
  jne 1b
loops.exit1: nop
  add $1, %eax
  ret
end loops

function joins
joins.entry: je 1f
  nop
1: mov $1, %eax
joins.exit1: ret
end joins

function calls_last
calls_last.entry: push %rbp
  call callee
  nop
  call *%rax
  pop %rbp
calls_last.exit1: ret
end calls_last

function split
split.entry: endbr64
2: push %rbp
  je 1f
  jmp split.cold
3: pop %rbp
split.exit1: ret
end split

function split.cold
  jb 3b
1: pop %rbp
  ja 2b
split.exit2: ret
end split.cold

function virtual
virtual.entry: push %rbp
  call callee
  mov 16(%rax), %rax
  pop %rbp
virtual.exit1: jmp *%rax
end virtual

function imported
imported.entry: je 1f
imported.exit1: jmp elsewhere@PLT
1:
imported.exit2: jmp *elsewhere@GOTPCREL(%rip)
end imported

function table
table.entry: endbr64
  push %rbp
  lea 2f(%rip), %rdx
  movslq (%rdx,%rdi,4), %rax
  add %rdx, %rax
  notrack jmp *%rax
  nop
1: pop %rbp
table.exit1: ret
end table
2: .long 1b-2b

function computed_goto
computed_goto.entry: push %rbp
  mov (%rdi), %rax
  jmp *%rax
  pop %rbp
  ret
end computed_goto

function indexed
indexed.entry: jmp *(%rsi,%rdi,8)
  ret
end indexed

function conditional_tail
conditional_tail.entry: jne callee
  ret
end conditional_tail

function undecodable
undecodable.entry: endbr64
  push %rbp
  .byte 0x06
  ret
end undecodable

function overlapping
overlapping.entry: je 1f+1
1: mov $0x90c3, %eax
  ret
end overlapping

function nameless_cold
nameless_cold.entry: jmp 1f
2: ret
end nameless_cold
1: jmp 2b

function foreign_cold
foreign_cold.entry: jmp split.cold
end foreign_cold

function falls_through
falls_through.entry: je 1f
  ret
1: inc %eax
end falls_through

function endless
endless.entry: call callee
  ud2
end endless

function skips_lock
skips_lock.entry: je 1f
  nop
  lock
1: cmpxchg %edx, (%rsi)
skips_lock.exit1: ret
end skips_lock

function new_instructions
new_instructions.entry: vzeroupper
  je 1f
  vzeroupper
new_instructions.exit1: ret
1: serialize
  {vex3} vzeroall
new_instructions.exit2: ret
end new_instructions

function frameless_virtual
  mov 16(%rdi), %rax
  cmp %rax, %rsi
frameless_virtual.entry: jne 1f
frameless_virtual.exit1: ret
1:
frameless_virtual.exit2: jmp *%rax
end frameless_virtual

function nops
nops.entry: nop
  mov $0x90909090, %eax
  nopl 0(%rax,%rax,1)
nops.exit1: ret
end nops
