# DEM, the first stage: estimates the glare and divides it out. A few minutes on a CPU.
name: dem
model_type: DEMModel

datasets:
  train:
    # "demo" is the built-in demo data: one public-domain face. Put a folder of your own face photos here.
    dataroot_gt: demo
    batch_size_per_gpu: 8

network_g:
  type: DEM
  widths: [32, 64, 112, 160]
  depths: [1, 2, 2, 1]
  heads: 5

train:
  total_iter: 1000
  warmup_iter: 50
  optim_g: {type: Muon, lr: 1e-3, weight_decay: 0.1}

val:
  val_freq: 250

logger:
  print_freq: 50
  save_checkpoint_freq: 250
