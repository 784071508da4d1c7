name: stored
model_type: DEMModel
datasets:
  train: {dataroot_gt: demo, batch_size_per_gpu: 2, inspector: null}
  val: {num_samples: 1}
network_g: {type: DEM, widths: [4, 16], depths: [1, 0], heads: 2}
train:
  total_iter: 4
  optim_g: {type: Muon, lr: 1e-2}
logger: {save_checkpoint_freq: 2, use_tb_logger: false}
