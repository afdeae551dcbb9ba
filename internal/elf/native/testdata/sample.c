// Functions whose symbols and unwind rules the tests know.
extern void use(void *, void *);

int counter = 7;

void realigned(int n) {
  _Alignas(64) char fixed[64];
  char variable[n];
  use(fixed, variable);
}

__asm__(".text\n"
        ".type outer, @function\n"
        ".type inner, @function\n"
        ".type sizeless, @function\n"
        "outer: .fill 8, 1, 0x90\n"
        "inner: .fill 4, 1, 0x90\n"
        ".size inner, 4\n"
        "sizeless: .fill 4, 1, 0x90\n"
        ".size outer, 16\n"
        ".fill 16, 1, 0xcc\n"
        ".type first, @function\n"
        "first: .cfi_startproc\n"
        ".cfi_undefined rip\n"
        "hlt\n"
        ".cfi_endproc\n"
        ".size first, 1\n");
