#include <softhalf/cuda.h>
#include <softhalf/opencl.h>
#include <stdio.h>

#ifndef COUNT_DEVICES
#define COUNT_DEVICES softhalf_opencl_device_count
#endif

int main(void) {
  const softhalf_gpu_buffer none = softhalf_gpu_at(NULL, 0);
  printf("%s; %s\n", COUNT_DEVICES(NULL).message,
         softhalf_gpu_scale(NULL, NULL, none, none).message);
  return 0;
}
