# dl2g-small, run 5: DEM settles on whole bands, which are what it is given in use.
_base_: dem_fine.yml
name: zoo_dem_whole

datasets:
  train:
    tight: false
    batch_size_per_gpu: 24
    seed: 41

path:
  pretrain_network_g: experiments/zoo_dem_fine/models/net_g_latest.pth

train:
  total_iter: 600
  warmup_iter: 20
  ema_decay: 0.99
  optim_g: {lr: 2.5e-4, weight_decay: 0.1}
  scheduler: {hold: 0.1}
