# dl2g-small, run 6: LSDM on what DEM leaves, often of a hidden eye. Its body starts from DEM's. It downloads VGG-16.
_base_: [../lsdm.yml, common.yml]
name: zoo_lsdm
manual_seed: 2

datasets:
  train:
    inspector: experiments/zoo_dem_wide
    tight: true
    hidden_eyes: 0.4
    batch_size_per_gpu: 12
    seed: 33
  val:
    tight: false

path:
  pretrain_network_g: experiments/zoo_dem_fine/models/net_g_latest.pth
  strict_load_g: false
  pretrain_network_dem: experiments/zoo_dem_fine/models/net_g_latest.pth

diffusion:
  steps: 1
  patch_size: 48
  patch_stride: 32

train:
  total_iter: 1100
  warmup_iter: 30
  ema_decay: 0.99
  optim_g: {lr: 8e-4, weight_decay: 0.05}
  scheduler: {type: LinearDecayLR, hold: 0.7}
  loss_weights: {rms: 1.0, l1: 0.7, edge: 0.3, detail: 0.7, colour: 0.7}
  perceptual_opt: {type: VGGLoss, vgg_type: vgg16, layer_weights: {relu2_2: 1.0}, loss_weight: 0.08}
  patches: {per_image: 2, first_step_share: 0.85, weakened_share: 0.3}
