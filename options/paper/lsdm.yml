# LSDM as published: noise prediction on 64 px patches, conditioned on DEM's estimate.
_base_: common.yml
name: paper_lsdm
model_type: LSDMModel

path:
  pretrain_network_dem: experiments/paper_dem

network_g:
  type: UNet2DModel
  sample_size: 64
  in_channels: 6
  out_channels: 3
  block_out_channels: [64, 128, 256, 512]
  down_block_types: [DownBlock2D, DownBlock2D, DownBlock2D, AttnDownBlock2D]
  up_block_types: [AttnUpBlock2D, UpBlock2D, UpBlock2D, UpBlock2D]
  layers_per_block: 1
  attention_head_dim: 512
  norm_num_groups: 32
  dropout: 0.2
  time_embedding_dim: 64

diffusion:
  residual_scale: null
  sees_input: false
  prediction_type: epsilon
  beta_schedule: linear
  beta_start: 1e-4
  beta_end: 0.02
  num_train_timesteps: 1000
  steps: 100
  clip_sample: true
  patch_size: 64
  patch_stride: 16
  patch_window: uniform

train:
  patches: {per_image: 16, focus: false, first_step_share: 0}

val:
  val_freq: 250000  # Each picture takes 16,900 patch evaluations.
