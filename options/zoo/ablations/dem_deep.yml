# A DEM that costs as much as all three stages, grown from the bundled one.
_base_: ../dem.yml
name: zoo_dem_deep

datasets:
  train:
    seed: 36

path:
  pretrain_network_g: experiments/zoo_dem/models/net_g_latest.pth
  strict_load_g: false

network_g:
  depths: [3, 4, 4, 3]

train:
  total_iter: 1200
  warmup_iter: 30
  ema_decay: 0.99
  replay: {batch_size: 256}
  optim_g: {lr: 8e-4}
