# SFEM's ablation at small size: FEU alone. The four runs' steps take equally long in one CPU process.
_base_: ../fgrnet.yml
name: zoo_fgrnet_feu

datasets:
  train:
    batch_size_per_gpu: 8

network_g:
  sru: false
  feu: true

train:
  total_iter: 903
  ema_decay: 0.99
  scheduler: {type: LinearDecayLR, hold: 0.5}

val:
  val_freq: 1000
