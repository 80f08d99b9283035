/* Grades one apple: grade SIZE COLOUR SPOTS */
#include <stdio.h>
#include <stdlib.h>

#include "apples.h"

int main(int argc, char **argv) {
    double row[APPLES_N_FEATURES], probabilities[APPLES_N_OUTPUTS];
    if (argc != 4) return 2;
    row[APPLES_FEATURE_SIZE_CM] = atof(argv[1]);
    row[APPLES_FEATURE_COLOUR] = apples_category(APPLES_FEATURE_COLOUR, argv[2]);
    row[APPLES_FEATURE_SPOTS] = atof(argv[3]);

    apples_predict(row, probabilities);
    printf("%s (good: %.1f)\n", apples_class_name(apples_predict_class(row)), probabilities[APPLES_CLASS_GOOD]);
    return 0;
}
