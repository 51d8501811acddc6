#include <softhalf/softhalf.h>
#include <stdio.h>

static int failed(softhalf_status status) {
  if (status.code != SOFTHALF_OK) fprintf(stderr, "%s\n", status.message);
  return status.code != SOFTHALF_OK;
}

int main(void) {
  const softhalf_bf16 one = softhalf_bf16_from_float(1);
  const softhalf_bf16 input[2] = {one, one};
  softhalf_bf16 weights[4] = {one, one, one, one};
  softhalf_bf16 logits[2];
  softhalf_bf16 probabilities[2];
  const softhalf_layout row = softhalf_matrix(SOFTHALF_BF16, 1, 2);
  const softhalf_gemm_args gemm =
      softhalf_gemm_defaults(row, softhalf_matrix(SOFTHALF_BF16, 2, 2), row);
  const softhalf_softmax_args softmax = softhalf_softmax_defaults(row);
  softhalf_optimizer_args step = softhalf_optimizer_defaults(SOFTHALF_SGD, SOFTHALF_BF16, 2);
  step.learning_rate = 0.5;

  if (failed(softhalf_gemm(NULL, &gemm, input, weights, NULL, logits)) ||
      failed(softhalf_softmax(NULL, &softmax, logits, NULL, probabilities)) ||
      failed(softhalf_optimizer_step(NULL, &step, weights, probabilities, NULL, NULL, NULL))) {
    return 1;
  }
  printf("logit %g, probability %g, weight %g\n", softhalf_bf16_to_float(logits[0]),
         softhalf_bf16_to_float(probabilities[0]), softhalf_bf16_to_float(weights[0]));
  return 0;
}
