# LSDM, the second stage: fills in lost detail by patch diffusion. A few minutes on a CPU.
name: lsdm
model_type: LSDMModel

datasets:
  train:
    # "demo" is the built-in demo data: one public-domain face. Put a folder of your own face photos here.
    dataroot_gt: demo
    batch_size_per_gpu: 8
    negatives: false

path:
  # The frozen first stage: the bundled model, or a run of your own such as experiments/dem.
  pretrain_network_dem: dl2g-small

network_g:
  type: ConvDenoiser
  widths: [32, 64, 112, 160]
  depths: [1, 2, 2, 1]
  heads: 5
  in_channels: 15

diffusion:
  sees_mirror: true
  patch_size: 64
  patch_stride: 48
  beta_schedule: squaredcos_cap_v2

train:
  total_iter: 800
  warmup_iter: 50
  optim_g: {type: Muon, lr: 1e-3, weight_decay: 0.1}

val:
  val_freq: 200

logger:
  print_freq: 50
  save_checkpoint_freq: 200
