# A larger dl2g-small for one GPU and tens of thousands of faces, in datasets/faces. It has not been run.
datasets:
  train:
    dataroot_gt: datasets/faces
    # New pairs are synthesised on the CPU, and set the pace: give it as many workers as there are cores.
    num_worker_per_gpu: 12
    batch_size_per_gpu: 32
    num_samples: 20000000
  val:
    num_samples: 512

train:
  replay: {size: 20000, batch_size: 128}
  warmup_iter: 500
  ema_decay: 0.999
  optim_g: {lr: 6e-4}
  scheduler: {type: LinearDecayLR, hold: 0.5}

val:
  val_freq: 5000

logger:
  print_freq: 500
  save_checkpoint_freq: 5000
