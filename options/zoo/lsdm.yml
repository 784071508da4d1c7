# dl2g-small, run 2: LSDM on what DEM leaves, often of a hidden eye. Its body starts from DEM's. It downloads VGG-16.
_base_: [../lsdm.yml, common.yml]
name: zoo_lsdm
manual_seed: 2

datasets:
  train:
    hidden_eyes: 0.3
    seed: 33

path:
  pretrain_network_g: experiments/zoo_dem/models/net_g_latest.pth
  strict_load_g: false
  pretrain_network_dem: experiments/zoo_dem

diffusion:
  steps: 1
  patch_size: 80
  patch_stride: 64

train:
  total_iter: 12000
  warmup_iter: 100
  replay: {batch_size: 256}
  optim_g: {lr: 1.5e-3, weight_decay: 0.05}
  scheduler: {type: LinearDecayLR, hold: 0.3}
  loss_weights: {rms: 1.0, l1: 0.7, edge: 0.3, detail: 0.7, colour: 0.7}
  perceptual_opt: {type: VGGLoss, vgg_type: vgg16, layer_weights: {relu2_2: 1.0, relu3_2: 1.0}, loss_weight: 0.08}
  patches: {per_image: 1, first_step_share: 0.85, weakened_share: 0.3}
