#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver.h"

uint8_t* readImage(void) {
  const int file = open(IMAGE_FILE, O_RDWR);
  void* image = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (image != MAP_FAILED) return image;
  perror(IMAGE_FILE);
  exit(1);
}

/* The mapping is the file. */
void writeImage(const uint8_t* image, uint32_t bytes) {
  (void)image;
  (void)bytes;
}
