% Octave's qp on the textbook dual, for `qpsvm grade --program "octave-cli octave_qp.m"`.

problem = jsondecode(fread(stdin, Inf, "*char")');
if !strcmp(problem.model, "svc") || !problem.intercept
  disp(jsonencode(struct("skip", "this adapter handles only the usual classifier.")));
  return
end

y = problem.y;
n = numel(y);
C = min([problem.C, Inf]); % null, the hard margin, is read as []
tic;
[alpha, ~, info, lambda] = qp(zeros(n, 1), (y * y') .* problem.K, -ones(n, 1), y', 0, ...
                              zeros(n, 1), repmat(C, n, 1));
seconds = toc;

if info.info != 0
  disp(jsonencode(struct("error", sprintf("qp ended with info = %d", info.info))));
else
  % The multiplier of the equality comes first, and is -b. jsonencode would drop digits.
  numbers = sprintf("%.17g,", alpha)(1:end - 1);
  printf('{"alpha": [%s], "b": %.17g, "seconds": %g}\n', numbers, -lambda(1), seconds);
end
