# Run 3 of 3.
_base_: [../gcr.yml, common.yml]
name: gpu_gcr

path:
  pretrain_network_dem: experiments/gpu_dem
  pretrain_network_lsdm: experiments/gpu_lsdm

network_g:
  widths: [48, 96, 128]

train:
  total_iter: 20000
