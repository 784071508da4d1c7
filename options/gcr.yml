# GCR, the third stage: matches the restored eyes to the rest of the face. A few minutes on a CPU.
name: gcr
model_type: GCRModel

datasets:
  train:
    # "demo" is the built-in demo data: one public-domain face. Put a folder of your own face photos here.
    dataroot_gt: demo
    batch_size_per_gpu: 8

path:
  # The frozen earlier stages: the bundled model, or runs of your own such as experiments/dem and experiments/lsdm.
  pretrain_network_dem: dl2g-small
  pretrain_network_lsdm: dl2g-small

network_g:
  type: GCR
  widths: [24, 48, 64]
  heads: 4

train:
  total_iter: 600
  warmup_iter: 50
  optim_g: {type: Muon, lr: 1e-3, weight_decay: 0.1}

val:
  val_freq: 200

logger:
  print_freq: 50
  save_checkpoint_freq: 200
