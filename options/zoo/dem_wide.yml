# dl2g-small, run 3: DEM goes on with the glare that run 2 lifts from real lenses, and more weight on outlines.
_base_: dem.yml
name: zoo_dem_wide
manual_seed: 11

datasets:
  train:
    inspector: experiments/zoo_dem
    batch_size_per_gpu: 24
    seed: 11

path:
  pretrain_network_g: experiments/zoo_dem

train:
  total_iter: 2000
  warmup_iter: 30
  ema_decay: 0.995
  optim_g: {lr: 6e-4}
  loss_weights: {rms: 1.0, l1: 1.0, edge: 1.0, colour: 1.0, log_map: 0.1, masks: 0.06, eyewear: 0.003}
