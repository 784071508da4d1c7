# dl2g-small, run 2: DEM goes on, with the lenses and the real glare that run 1 finds.
_base_: dem.yml
name: zoo_dem_fine
manual_seed: 2

datasets:
  train:
    inspector: experiments/zoo_dem
    seed: 32

path:
  pretrain_network_g: experiments/zoo_dem/models/net_g_latest.pth

train:
  total_iter: 3000
  warmup_iter: 50
  optim_g: {lr: 1.5e-3, weight_decay: 0.1}
