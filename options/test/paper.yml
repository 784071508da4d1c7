# The three runs of options/paper/, scored as in the paper: whole 256x256 pictures, RGB, LPIPS with AlexNet.
name: paper
aligned: true
protocol: dl2g
lpips: alex

path:
  pretrain_network_dem: experiments/paper_dem
  pretrain_network_lsdm: experiments/paper_lsdm
  pretrain_network_gcr: experiments/paper_gcr

datasets:
  ReyeR:
    dataroot: datasets/ReyeR/test
    use_masks: false  # true gives GCR the files in mask/ instead of DEM's prediction.
