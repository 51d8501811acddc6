"""What surrounds the optimizers: their steps, clipping, averages, shards and trainers."""
