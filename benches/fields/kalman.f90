! Econometrics: the likelihood of a time series by a Kalman filter, differentiated in the state-space model.
module small_matrices
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

contains

  pure function diagonal(values) result(a)
    real(dp), intent(in) :: values(:)
    real(dp) :: a(size(values), size(values))
    integer :: i

    a = 0
    do concurrent(i=1:size(values))
      a(i, i) = values(i)
    end do
  end function diagonal

  pure function cholesky_factor(a) result(l)
    real(dp), intent(in) :: a(:, :)
    real(dp) :: l(size(a, 1), size(a, 1))
    integer :: j

    l = 0
    do j = 1, size(a, 1)
      l(j, j) = sqrt(a(j, j) - sum(l(j, :j - 1)**2))
      l(j + 1:, j) = (a(j + 1:, j) - matmul(l(j + 1:, :j - 1), l(j, :j - 1)))/l(j, j)
    end do
  end function cholesky_factor

  pure subroutine solve_lower(l, b)
    real(dp), intent(in) :: l(:, :)
    real(dp), intent(inout) :: b(:)
    integer :: i

    do i = 1, size(b)
      b(i) = (b(i) - dot_product(l(i, :i - 1), b(:i - 1)))/l(i, i)
    end do
  end subroutine solve_lower

end module small_matrices

module kalman_model
  use small_matrices
  implicit none
  private
  public :: state_space, deviance

  type :: state_space
    real(dp), allocatable :: transition(:, :), loading(:, :), process_noise(:), sensor_noise(:)
  end type state_space

  type :: belief
    real(dp), allocatable :: mean(:), covariance(:, :)
  contains
    procedure :: predict, update
  end type belief

contains

  subroutine predict(self, model)
    class(belief), intent(inout) :: self
    type(state_space), intent(in) :: model

    self%mean = matmul(model%transition, self%mean)
    self%covariance = matmul(matmul(model%transition, self%covariance), transpose(model%transition)) &
      + diagonal(model%process_noise**2)
  end subroutine predict

  ! surprise is minus twice the log density of the observation, but for a constant.
  subroutine update(self, model, observation, surprise)
    class(belief), intent(inout) :: self
    type(state_space), intent(in) :: model
    real(dp), intent(in) :: observation(:)
    real(dp), intent(out) :: surprise
    real(dp), allocatable :: gain(:, :), l(:, :), innovation(:)
    integer :: i

    innovation = observation - matmul(model%loading, self%mean)
    gain = matmul(model%loading, self%covariance)
    l = cholesky_factor(matmul(gain, transpose(model%loading)) + diagonal(model%sensor_noise**2))
    call solve_lower(l, innovation)
    do i = 1, size(gain, 2)
      call solve_lower(l, gain(:, i))
    end do
    self%mean = self%mean + matmul(innovation, gain)
    self%covariance = self%covariance - matmul(transpose(gain), gain)
    surprise = sum(innovation**2)
    do i = 1, size(l, 1)
      surprise = surprise + 2*log(l(i, i))
    end do
  end subroutine update

  subroutine deviance(length, model, series, loss)
    integer, intent(in) :: length
    type(state_space), intent(in) :: model
    real(dp), intent(in) :: series(size(model%sensor_noise), length)
    real(dp), intent(out) :: loss
    type(belief) :: state
    real(dp) :: surprise
    integer :: t

    allocate (state%mean(size(model%process_noise)), source=0.0_dp)
    state%covariance = diagonal(state%mean + 1)
    loss = 0
    do t = 1, length
      call state%predict(model)
      call state%update(model, series(:, t), surprise)
      loss = loss + surprise
    end do
  end subroutine deviance

end module kalman_model

include '../harness.f90'

module kalman_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use kalman_model, only: state_space, deviance
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  type(state_space) :: model, dmodel
  real(dp), allocatable :: series(:, :)
  integer :: n, m, length

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '8 3 30'
    if (large) sizes = '24 10 2000'
    read (sizes, *) n, m, length
    x0 = [uniform(n*n, -1.0_dp, 1.0_dp)/sqrt(real(n, dp)), uniform(m*n, -1.0_dp, 1.0_dp), &
      uniform(n + m, 0.3_dp, 0.8_dp)]
    series = reshape(uniform(m*length, -2.0_dp, 2.0_dp), [m, length])
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine fill(it, values)
    type(state_space), intent(inout) :: it
    real(dp), intent(in) :: values(:)

    it%transition = reshape(values, [n, n])
    it%loading = reshape(values(n*n + 1:), [m, n])
    it%process_noise = values((n + m)*n + 1:(n + m)*n + n)
    it%sensor_noise = values(size(values) - m + 1:)
  end subroutine fill

  subroutine run_primal()
    call fill(model, x)
    call deviance(length, model, series, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call fill(model, x)
    call fill(dmodel, dx)
    call enzyme_autodiff(deviance, enzyme_const, length, enzyme_dup, model, dmodel, enzyme_const, series, &
      enzyme_dup, loss, dloss)
    dx = [dmodel%transition, dmodel%loading, dmodel%process_noise, dmodel%sensor_noise]
  end subroutine run_reverse

  subroutine run_forward()
    call fill(model, x)
    call fill(dmodel, dx)
    call enzyme_fwddiff(deviance, enzyme_const, length, enzyme_dup, model, dmodel, enzyme_const, series, &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module kalman_problem

program main
  use harness, only: benchmark
  use kalman_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
