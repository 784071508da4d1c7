# GhostNet: removes the lens ghosts that FGRNet leaves. A few minutes on a CPU.
name: ghosts
model_type: GhostModel

datasets:
  train:
    type: SyntheticGhostDataset
    # "demo" is the built-in demo data: two public-domain photos. Put a folder of your own photos without flare here.
    dataroot_gt: demo
    batch_size_per_gpu: 16

network_g:
  type: GhostNet
  widths: [16, 32, 56, 96]
  depths: [1, 1, 1, 1]
  heads: 3
  size: 128

train:
  total_iter: 1000
  warmup_iter: 50
  optim_g: {type: Muon, lr: 2e-3, weight_decay: 0.1}

val:
  val_freq: 250

logger:
  print_freq: 50
  save_checkpoint_freq: 250
