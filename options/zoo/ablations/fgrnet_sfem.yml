# SFEM's ablation at small size: both units. The four runs' steps take equally long in one CPU process.
_base_: ../fgrnet.yml
name: zoo_fgrnet_sfem

datasets:
  train:
    batch_size_per_gpu: 8

network_g:
  sru: true
  feu: true

train:
  total_iter: 900
  ema_decay: 0.99
  scheduler: {type: LinearDecayLR, hold: 0.5}

val:
  val_freq: 1000
