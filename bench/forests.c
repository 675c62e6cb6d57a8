/* Predicts some rows under the plugin of src/cycles/, and prints the results in thousandths. */
#include <stdint.h>
#include <stdio.h>

void loadRow(int row);
float predict(void);

/* The plugin knows these two by name. The address that the first reads is its origin, and the second ends a span of
 * time, which goes to the account that lies so many bytes after the origin. */
enum { Origin = 4, Prediction = 0, Other = 1 };
__attribute__((noipa)) static void signalEntry(const volatile uint8_t* address) { (void)*address; }
__attribute__((noipa)) static void signalCall(const volatile uint8_t* address) { (void)*address; }

int main(void) {
  const uint8_t* const origin = (const uint8_t*)Origin;
  float results[ROWS];
  signalEntry(origin);
  for (int row = 0; row < ROWS; ++row) {
    loadRow(row);
    signalCall(origin + Other);
    results[row] = predict();
    signalCall(origin + Prediction);
  }
  for (int row = 0; row < ROWS; ++row) printf("%d\n", (int)(results[row] * 1000));
  return 0;
}
