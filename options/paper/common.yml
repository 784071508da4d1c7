# What the paper's three runs share. docs/departures.md lists where they differ from the paper, and why.
datasets:
  train:
    type: PairedGlareDataset
    dataroot: datasets/ReyeR/train
    view: whole
    size: 256
    batch_size_per_gpu: 4
    num_worker_per_gpu: 4
  val:
    dataroot: datasets/ReyeR/val

edit_region: all

train:
  total_iter: 5923000  # 2000 epochs of ReyeR+'s 11,846 pairs, four at a time.
  optim_g: {type: Adam, lr: 3e-5, betas: [0.9, 0.999]}
  scheduler: {type: ConstantLR}
  mixed_precision: no
  max_grad_norm: null
  ema_decay: 0  # The paper keeps no average: params_ema equals params.
  loss_weights: {mse: 1}

val:
  val_freq: 50000
  metrics:
    psnr: {type: calculate_psnr}
    ssim: {type: calculate_ssim}

logger:
  print_freq: 1000
  save_checkpoint_freq: 50000
