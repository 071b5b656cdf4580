/* Reads input vectors from standard input, and writes the outputs and the status of each. */
#include <stdio.h>

#include "demo.h"

int main(void)
{
    demo_input input[DEMO_INPUTS];
    while (fread(input, sizeof input, 1, stdin) == 1) {
        int32_t output[DEMO_OUTPUTS];
        unsigned status = demo_predict(input, output);
        fwrite(output, sizeof output, 1, stdout);
        fwrite(&status, sizeof status, 1, stdout);
    }
    return 0;
}
