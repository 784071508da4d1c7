# SFEM's ablation at small size: SRU alone. The four runs' steps take equally long in one CPU process.
_base_: ../fgrnet.yml
name: zoo_fgrnet_sru

datasets:
  train:
    batch_size_per_gpu: 8

network_g:
  sru: true
  feu: false

train:
  total_iter: 936
  ema_decay: 0.99
  scheduler: {type: LinearDecayLR, hold: 0.5}

val:
  val_freq: 1000
