# FGRNet in its small configuration: removes flare from night photos. A few minutes on a CPU.
name: fgrnet
model_type: FGRNetModel

datasets:
  train:
    type: SyntheticFlareDataset
    # "demo" is the built-in demo data: two public-domain photos. Put a folder of your own photos without flare here.
    dataroot_gt: demo
    batch_size_per_gpu: 8

network_g:
  type: FGRNet
  backbone: conv
  widths: [32, 64, 96, 160]
  depths: [1, 2, 1, 1]
  size: 256

train:
  total_iter: 1000
  warmup_iter: 50
  optim_g: {type: Muon, lr: 1.5e-3, weight_decay: 0.1}

val:
  val_freq: 250

logger:
  print_freq: 50
  save_checkpoint_freq: 250
