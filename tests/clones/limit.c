/* Linked into a program, this hides the processor's widest vectors from the choice among clones, so
 * that narrower ones run. GCC makes that choice as the program is loaded, from libgcc's record of
 * the processor, which it first has filled by the function that is wrapped here. */
#include <stdbool.h>

#ifdef CLONE
const char clone_name[] = CLONE;
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp,
 * readability-identifier-naming) */
extern unsigned __cpu_model[4], __cpu_features2[3];
int __real___cpu_indicator_init(void);
int __wrap___cpu_indicator_init(void);

/* Not inlined, so that it reads the record afresh. */
__attribute__((noinline)) static bool has_what_is_kept(void)
{
#if defined(KEEPS_avx2) && __GNUC__ >= 12
    return __builtin_cpu_supports("x86-64-v3") && __builtin_cpu_supports("avx2");
#elif defined(KEEPS_avx2)
    return __builtin_cpu_supports("avx2");
#else
    return true;
#endif
}

/* Each bit is tried, so that nothing here depends on which stands for what. */
static void clear_bits(unsigned *word)
{
    for (unsigned bit = 1; bit; bit <<= 1) {
        unsigned before = *word;
        *word &= ~bit;
        if (!has_what_is_kept())
            *word = before;
    }
}

int __wrap___cpu_indicator_init(void)
{
    int status = __real___cpu_indicator_init();
    clear_bits(&__cpu_model[3]);
    for (int i = 0; i < (__GNUC__ >= 11 ? 3 : 1); i++)
        clear_bits(&__cpu_features2[i]);
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp,
 * readability-identifier-naming) */
