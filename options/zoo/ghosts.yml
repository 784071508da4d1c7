# The GhostNet of fgrnet-small. model_zoo.md says what the folders under ./datasets held.
_base_: ../ghosts.yml
name: zoo_ghosts

datasets:
  train:
    dataroot_gt: datasets/backgrounds
    dataroot_panoramas: datasets/environments
    holdout: 0.05
  val:
    num_samples: 128

train:
  total_iter: 14100
  ema_decay: 0.997
  scheduler: {type: LinearDecayLR, hold: 0.4}

val:
  val_freq: 500

logger:
  print_freq: 100
  save_checkpoint_freq: 500
