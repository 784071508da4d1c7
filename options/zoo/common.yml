# The data and the pace of every dl2g-small recipe, for one GPU and 16 cores. model_zoo.md says what ./datasets held.
datasets:
  train:
    dataroot_gt: datasets/faces/train
    eyewear_labels: [datasets/faces/manifest.csv, options/zoo/eyewear.csv]
    dataroot_panoramas: datasets/environments
    dataroot_scenes: datasets/backgrounds
    batch_size_per_gpu: 32
    num_worker_per_gpu: 15
  val:
    dataroot_gt: datasets/faces/val
    num_samples: 384

train:
  replay: {size: 40000, batch_size: 512}
  ema_decay: 0.997

val:
  val_freq: 2000

logger:
  print_freq: 500
  save_checkpoint_freq: 2000
