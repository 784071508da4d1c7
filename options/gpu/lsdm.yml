# Run 2 of 3. The denoiser's body starts from DEM's. It downloads VGG-16.
_base_: [../lsdm.yml, common.yml]
name: gpu_lsdm

datasets:
  train:
    hidden_eyes: 0.3

path:
  pretrain_network_g: experiments/gpu_dem/models/net_g_best.pth
  strict_load_g: false
  pretrain_network_dem: experiments/gpu_dem

network_g:
  widths: [48, 96, 192, 256]
  depths: [2, 2, 3, 2]
  heads: 8

train:
  total_iter: 80000
  patches: {per_image: 2, first_step_share: 0.6, weakened_share: 0.3}
  perceptual_opt: {type: VGGLoss, vgg_type: vgg16, layer_weights: {relu2_2: 1.0, relu3_2: 1.0}, loss_weight: 0.05}
  gan_opt: {type: CriticLoss, loss_weight: 2.5}
