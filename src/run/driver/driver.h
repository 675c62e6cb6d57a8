/* The program that runs a bundle on an emulator. It reads a memory image from a file, calls the entries, and writes the
 * image back; the host lays the image out and checks it. driver.c is common, and one other file gives the platform. */
#ifndef INGOT_DRIVER_H
#define INGOT_DRIVER_H

#include <stdint.h>

/* The host writes it. It defines IMAGE_FILE, a path. */
#include "image_file.h"

/* Aligned to a page. */
uint8_t* readImage(void);
void writeImage(const uint8_t* image, uint32_t bytes);

/* For profiles: a count that grows in step with the instructions executed. */
void startTicks(void);
uint64_t ticks(void);
/* Executes two instructions for each trip. */
void spin(uint32_t trips);

int main(void);

#endif
