// The shadow is a copy of its primal, pointer and all.
double __enzyme_autodiff(void *, ...);

typedef struct {
  double scale, *weights;
} Model;

double weighted(const Model *model) { return model->scale * model->weights[1]; }

int main(void) {
  double weights[] = {1, 2};
  Model model = {3, weights}, shadow = model;
  __enzyme_autodiff((void *)weighted, &model, &shadow);
}
