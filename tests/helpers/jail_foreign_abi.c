/* Prints what getpid returns through the 32-bit entry of x86-64: a pid, or a negated errno. */
#include <stdio.h>

int
main(void)
{
#ifdef __x86_64__
	int result = 20;

	__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
	printf("%d\n", result);
	return 0;
#else
	return 1;
#endif
}
