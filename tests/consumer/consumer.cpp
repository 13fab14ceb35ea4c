// Opens a saved accumulator, adds rows from standard input, and saves it again. Prints the
// coefficients of the stream, and those of the new rows alone by sums and by QR.
#include <exception>
#include <fstream>
#include <iostream>
#include <leastwise/leastwise.hpp>
#include <limits>
#include <sstream>
#include <vector>

bool own_solve_works(double value);

int main(int count, char** arguments) try {
  if (count != 2 || !own_solve_works(count)) return 2;
  std::ostringstream saved;
  saved << std::ifstream(arguments[1], std::ios::binary).rdbuf();
  auto stream = leastwise::Accumulator::from_bytes(saved.str());

  std::vector<double> x;
  std::vector<double> y;
  for (double a = 0, b = 0; std::cin >> a >> b;) {
    x.push_back(a);
    y.push_back(b);
  }
  stream.update(x, y);
  std::ofstream(arguments[1], std::ios::binary) << stream.to_bytes();

  std::cout.precision(std::numeric_limits<double>::max_digits10);
  for (const leastwise::Fit& fit :
       {stream.fit(), leastwise::fit(x, y, stream.model()),
        leastwise::fit(x, y, stream.model(), {.method = leastwise::Method::kQr})}) {
    for (const double value : fit.coef()) std::cout << value << ' ';
    std::cout << '\n';
  }
  const bool missing = true;
  stream.update(leastwise::View(x.data(), 1).masked(&missing), leastwise::View(y.data(), 1));
  return 3;
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
}
