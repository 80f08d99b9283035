/* An AVR copies constants to its RAM, unless they are marked for flash and read in a special way. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define IN_FLASH PROGMEM
#define READ_FLOAT(item) pgm_read_float(&(item))
#define READ(item) \
    (sizeof(item) == 1 ? pgm_read_byte(&(item)) : sizeof(item) == 2 ? pgm_read_word(&(item)) : pgm_read_dword(&(item)))
#else
#define IN_FLASH
#define READ_FLOAT(item) (item)
#define READ(item) (item)
#endif
