# The data of every dl2g-small recipe, under ./datasets. model_zoo.md says what the folders held.
datasets:
  train:
    dataroot_gt: datasets/faces/train
    eyewear_labels: [datasets/faces/manifest.csv, options/zoo/eyewear.csv]
    dataroot_panoramas: datasets/environments
    dataroot_scenes: datasets/backgrounds
  val:
    dataroot_gt: datasets/faces/val
    num_samples: 192

val:
  val_freq: 1000

logger:
  print_freq: 200
  save_checkpoint_freq: 1000
