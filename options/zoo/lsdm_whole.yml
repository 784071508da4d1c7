# dl2g-small, run 5: LSDM goes on with a perceptual loss, which doubles the cost of a step. It downloads VGG-16.
_base_: lsdm.yml
name: zoo_lsdm_sharp
manual_seed: 4

datasets:
  train:
    seed: 13

path:
  pretrain_network_g: experiments/zoo_lsdm/models/net_g_latest.pth
  strict_load_g: true

train:
  total_iter: 750
  optim_g: {lr: 5e-4}
  scheduler: {type: LinearDecayLR}
  perceptual_opt: {type: VGGLoss, vgg_type: vgg16, layer_weights: {relu2_2: 1.0}, loss_weight: 0.08}

val:
  val_freq: 750
