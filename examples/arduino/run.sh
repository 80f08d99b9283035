#!/bin/sh
# Needs Debian's gcc-avr, avr-libc, arduino-core-avr and simavr.
set -e
here=$(dirname "$0")

CC=avr-gcc treecompile train-and-emit "$here/../apples/apples.csv" --model forest \
    --max-bytes 3000 --target c --precision float32 >&2

# What the Arduino IDE does for an Uno. A simulator then stands in for the board.
arduino=/usr/share/arduino/hardware/arduino/avr
core=$arduino/cores/arduino
flags="-mmcu=atmega328p -DF_CPU=16000000L -Os -ffunction-sections -fdata-sections"
flags="$flags -I. -I$core -I$arduino/variants/standard"
avr-gcc $flags -std=gnu11 -c predict.c $core/wiring.c $core/hooks.c
avr-g++ $flags -std=gnu++11 -fno-exceptions -include Arduino.h -c -x c++ "$here/apples.ino" \
    $core/main.cpp $core/abi.cpp $core/Print.cpp $core/HardwareSerial.cpp $core/HardwareSerial0.cpp
avr-gcc $flags -Wl,--gc-sections ./*.o -o apples.elf
simavr -m atmega328p -f 16000000 apples.elf 2>&1 | grep -o 'This apple is [a-z]*'
