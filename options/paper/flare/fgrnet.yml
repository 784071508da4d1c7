# FGRNet on PBFG, as its released options have it, but with ordinary windows. Start it with two processes.
# Without PBFG, make the templates with: dl2g synth flare -o datasets/PBFG --count 4000
name: paper_fgrnet
model_type: FGRNetModel

datasets:
  train:
    type: FlareTemplateDataset
    dataroot_gt: datasets/Flickr24K
    templates:
      - {dataroot: datasets/PBFG, ratio: 0.5}
      - {dataroot: datasets/PBFG, ratio: 0.5, ghosts: false}
    recipe: pbfg-release  # pbfg is the supplement's account, which differs a little.
    gt_size: 512
    batch_size_per_gpu: 2
    num_worker_per_gpu: 4

network_g:
  type: FGRNet
  widths: [32, 64, 128, 256, 512]
  depths: [1, 2, 2, 2, 2]

train:
  total_iter: 400000
  optim_g: {type: Adam, lr: 1e-4, betas: [0.9, 0.99]}
  scheduler: {type: MultiStepLR, milestones: [200000], gamma: 0.5}
  ema_decay: 0.9
  mixed_precision: "no"
  max_grad_norm: null
  loss_weights: {l1: 0.5, flare_l1: 0.5, recomposed_l1: 1, ssim: 0.6, flare_ssim: 0.6}
  perceptual_opt:
    type: VGGLoss
    use_input_norm: false
    layer_weights: {conv1_2: 0.3846, conv2_2: 0.2083, conv3_2: 0.2703, conv4_2: 0.1786, conv5_2: 6.6667}
    loss_weight: 0.5  # It is a mean over the scene and the flare, so each has the published 0.25.

val:
  val_freq: 5000

logger:
  save_checkpoint_freq: 5000
