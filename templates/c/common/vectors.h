/* Define TREECOMPILE_VECTOR_BITS as 64, 128 or 256 to keep to narrower instructions. */
#ifndef TREECOMPILE_VECTOR_BITS
#define TREECOMPILE_VECTOR_BITS 512
#endif

#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define UNROLLED _Pragma("GCC unroll 16")
#define INLINE inline __attribute__((always_inline))
#define ALIGNED __attribute__((aligned(64)))
#define PREFETCH(address) __builtin_prefetch(address, 0, 2)
#define KEEP_SCALAR(integer) __asm__("" : "+r"(integer)) /* where vectors would be slower */
#define HAS_VECTORS (TREECOMPILE_VECTOR_BITS >= 128)
#else
#define UNROLLED
#define INLINE
#define ALIGNED
#define PREFETCH(address) (void)(address)
#define KEEP_SCALAR(integer) (void)0
#define HAS_VECTORS 0
#endif

#if HAS_VECTORS
#define BASE_BYTES 16 /* SSE2, NEON or WebAssembly */
#define VECTOR(item, bytes) item __attribute__((vector_size(bytes), may_alias, aligned(sizeof(item))))
#define ALL_BITS_IF(type, test) ((type)(test))
#else
#define BASE_BYTES 8
#define VECTOR(item, bytes) item
#define ALL_BITS_IF(type, test) (0 - (type)(test))
#endif

/* On x86-64, each kernel is built for several instruction sets, and the processor's best is chosen. */
#if HAS_VECTORS && defined(__x86_64__) && defined(__LP64__) && __STDC_HOSTED__
#define X86_BITS TREECOMPILE_VECTOR_BITS
#else
#define X86_BITS 0
#endif

/* Calls the version of a function for the widest instructions at hand. */
#if X86_BITS >= 512
#define ON_WIDEST(function, arguments) \
    (__builtin_cpu_supports("avx512dq") ? function##_avx512 arguments : \
     __builtin_cpu_supports("avx2") ? function##_avx2 arguments : function##_base arguments)
#elif X86_BITS >= 256
#define ON_WIDEST(function, arguments) \
    (__builtin_cpu_supports("avx2") ? function##_avx2 arguments : function##_base arguments)
#else
#define ON_WIDEST(function, arguments) function##_base arguments
#endif
