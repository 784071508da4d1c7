# GCR as published, at width 512. It gets the files in mask/; with use_masks false or no such folder, DEM's prediction.
_base_: common.yml
name: paper_gcr
model_type: GCRModel

datasets:
  train:
    use_masks: true

edit_region: lenses

path:
  pretrain_network_dem: experiments/paper_dem
  pretrain_network_lsdm: experiments/paper_lsdm

# Every training pair is sampled afresh, so this run samples 34 times more cheaply. The exported pipeline does not.
diffusion:
  steps: 10
  patch_stride: 32

network_g:
  type: GCR
  widths: [128, 256, 512]
  heads: 8
