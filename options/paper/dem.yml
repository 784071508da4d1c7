# DEM as published: Uformer-B, and a squared error on the degradation map.
_base_: common.yml
name: paper_dem
model_type: DEMModel

network_g:
  type: DEM
  backbone: uformer
  widths: [32, 64, 128, 256, 512]
  depths: [1, 2, 8, 8, 2]
  offset: null

train:
  loss_weights: {mse: 0, map: 1, masks: 0.01, eyewear: 0.001}
