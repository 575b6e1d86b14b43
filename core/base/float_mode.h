/* Tenon computes in the default floating-point mode, whatever the calling thread has set: rounding to
 * nearest, subnormals kept and no traps. */
#ifndef CORE_FLOAT_MODE_H
#define CORE_FLOAT_MODE_H

#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

/* Reads the control register directly, because every small call asks and fegetmode is a library call. */
static inline bool float_mode_is_default(void) {
#if defined(__x86_64__)
    return (_mm_getcsr() & ~_MM_EXCEPT_MASK) == _MM_MASK_MASK;
#elif defined(__aarch64__)
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control == 0;
#else
    return false;
#endif
}

/* Returns the thread's mode, for float_mode_restore. */
static inline femode_t float_mode_set_default(void) {
    femode_t before;
    fegetmode(&before);
    fesetmode(FE_DFL_MODE);
    return before;
}

static inline void float_mode_restore(femode_t before) {
    fesetmode(&before);
}

#endif
