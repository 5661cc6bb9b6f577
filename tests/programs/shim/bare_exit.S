/* A whole program that needs no library, for either word size. */
        .globl  _start
_start:
#ifdef __x86_64__
        mov     $60, %eax
        mov     $5, %edi
        syscall
#else
        mov     $1, %eax
        mov     $5, %ebx
        int     $0x80
#endif
        .section .note.GNU-stack, "", @progbits
