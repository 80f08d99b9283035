/*
 * One row takes a byte lane for each tree. The row becomes a few facts of one byte each. All the
 * trees take their k-th split at once, and a byte shuffle fetches the fact that each one tests.
 *
 * A shuffle gives each lane the byte at its own place in one page of the facts.
 */
typedef VECTOR(uint8_t, 16) bytes_16;

#if defined(__aarch64__)
#define PAGE_BYTES_base 16
#define SHUFFLE_base(found, page, places) \
    __asm__("tbl %0.16b, { %1.16b }, %2.16b" : "=w"(found) : "w"(*(const bytes_16 *)(page)), "w"(places))
#elif defined(__wasm_simd128__)
typedef VECTOR(signed char, 16) signed_16;
#define PAGE_BYTES_base 16
#define SHUFFLE_base(found, page, places) \
    found = (bytes_16)__builtin_wasm_swizzle_i8x16(*(const signed_16 *)(page), (signed_16)(places))
#else /* only for x86 processors that are older than SSSE3 */
#define PAGE_BYTES_base 256
#define SHUFFLE_base(found, page, places) for (int lane = 0; lane < 16; lane++) found[lane] = (page)[places[lane]]
#endif

#define PAGE_BYTES_ssse3 16
#define SHUFFLE_ssse3(found, page, places) \
    __asm__("pshufb {%2, %0|%0, %2}" : "=x"(found) : "0"(*(const bytes_16 *)(page)), "x"(places))

#define PAGE_BYTES_avx2 16
#define SHUFFLE_avx2(found, page, places) \
    __asm__("vbroadcasti128 {%1, %0|%0, %1}\n\tvpshufb {%2, %0, %0|%0, %0, %2}" \
            : "=&x"(found) : "m"(*(const uint8_t (*)[16])(page)), "x"(places))

#define PAGE_BYTES_avx512 64
#define SHUFFLE_avx512(found, page, places) \
    __asm__("vpermb {%2, %1, %0|%0, %1, %2}" : "=v"(found) : "v"(places), "v"(*(const lanes *)(page)))
