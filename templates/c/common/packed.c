/* Gives item `index` of a table whose items are `width` bits each. */
static uint32_t unpack(const uint8_t *table, uint32_t width, uint32_t index) {
    const uint32_t first = index * width;
    uint32_t item = 0;
    for (uint32_t byte = first / 8, done = 0; byte * 8 < first + width; byte++) {
        const uint32_t skipped = done ? 0 : first % 8;
        item |= (uint32_t)table[byte] >> skipped << done;
        done += 8 - skipped;
    }
    return item & (((uint32_t)1 << width) - 1);
}

static uint32_t count_bits(uint32_t bits) {
    bits -= bits >> 1 & 0x55555555u;
    bits = (bits & 0x33333333u) + (bits >> 2 & 0x33333333u);
    return ((bits + (bits >> 4)) & 0x0f0f0f0fu) * 0x01010101u >> 24;
}
