# dl2g-small, run 7: LSDM settles on whole bands, with patches as tall as they are.
_base_: lsdm.yml
name: zoo_lsdm_whole
manual_seed: 4

datasets:
  train:
    tight: false
    seed: 25

path:
  pretrain_network_g: experiments/zoo_lsdm/models/net_g_latest.pth
  strict_load_g: true
  pretrain_network_dem: experiments/zoo_dem_whole

diffusion:
  patch_size: 80
  patch_stride: 64

train:
  total_iter: 800
  ema_decay: 0.99
  optim_g: {lr: 3e-4}
  scheduler: {type: LinearDecayLR, hold: 0.2}

val:
  val_freq: 400

logger:
  print_freq: 50
  save_checkpoint_freq: 200
