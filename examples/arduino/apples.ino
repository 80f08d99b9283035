// Grades apples on an Arduino Uno. predict.c and predict.h go in this sketch's folder.
#include <avr/sleep.h>

#include "predict.h"

static void grade(float size_cm, int colour, float spots) {
    float row[MODEL_N_FEATURES];
    row[MODEL_FEATURE_SIZE_CM] = size_cm;
    row[MODEL_FEATURE_COLOUR] = colour;
    row[MODEL_FEATURE_SPOTS] = spots;
    Serial.print("This apple is ");
    Serial.println(model_class_name(model_predict_class(row)));
}

void setup() {
    Serial.begin(9600);
    grade(7.5, MODEL_COLOUR_RED, 0);
    grade(7.5, MODEL_COLOUR_BROWN, 4);
    Serial.flush();
}

void loop() {
    noInterrupts();
    sleep_mode();  // for good, which also ends a simulation
}
