# dl2g-small, run 4: LSDM on what the finished DEM leaves. Its body starts from DEM's.
_base_: [../lsdm.yml, common.yml]
name: zoo_lsdm
manual_seed: 2

datasets:
  train:
    inspector: experiments/zoo_dem_wide
    batch_size_per_gpu: 12
    seed: 12

path:
  pretrain_network_g: experiments/zoo_dem_wide/models/net_g_latest.pth
  strict_load_g: false
  pretrain_network_dem: experiments/zoo_dem_wide

diffusion:
  steps: 1

train:
  total_iter: 1200
  warmup_iter: 30
  optim_g: {lr: 6e-4}
  scheduler: {type: ConstantLR}
  loss_weights: {rms: 1.0, l1: 1.0, edge: 1.0, colour: 1.0}
  patches: {per_image: 2, first_step_share: 0.85, weakened_share: 0.3}

val:
  val_freq: 600
