# dl2g-small, run 5: DEM settles on whole bands, which are what it is given in use.
_base_: dem_fine.yml
name: zoo_dem_whole
manual_seed: 23

datasets:
  train:
    tight: false
    batch_size_per_gpu: 24
    seed: 23

path:
  pretrain_network_g: experiments/zoo_dem_fine

train:
  total_iter: 1000
  ema_decay: 0.99
  optim_g: {lr: 2.5e-4}
  scheduler: {type: LinearDecayLR, hold: 0.1}

val:
  val_freq: 250

logger:
  print_freq: 50
  save_checkpoint_freq: 250
